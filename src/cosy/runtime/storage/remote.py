"""Download models from the Hugging Face Hub, and upload them to it."""

import os
from glob import escape
from pathlib import Path

from cosy import progress
from cosy.errors import CosyError, as_cosy_error
from cosy.io.write.local_paths import HUB_NAME
from cosy.runtime.storage.folder import MANIFEST, owned_files, readable_folder


def model_folder(
    name: str | os.PathLike[str], revision: str | None = None, *, or_checkpoint: bool = False
) -> Path:
    """Return a model's local folder, downloading it if `name` is a Hub name.

    `a/b` is a Hub name only if there is no folder `a`, so a typo in a path sends no request. With
    `or_checkpoint`, the repository may hold a plain `transformers` model.
    """
    if not isinstance(name, str | os.PathLike):
        raise CosyError(
            f"This needs a model's folder or Hub name, but got {name!r}. "
            "Save a model in memory first, with `save_pretrained`."
        )
    path = Path(name).expanduser()
    if isinstance(name, str) and HUB_NAME.fullmatch(name) and not path.parent.exists():
        return _download(name, revision, or_checkpoint)
    if revision:
        raise CosyError(f"{name} is a folder, which has no revisions. Leave out the revision.")
    return readable_folder(path)


def _download(name: str, revision: str | None, or_checkpoint: bool) -> Path:
    """Download the manifest first, so that the wrong kind of repository costs little."""
    # These are imported late, since opening a local folder should not wait for an HTTP client.
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import EntryNotFoundError, RemoteEntryNotFoundError

    from cosy.hub import download_failure_reason, encoder_folder

    try:
        folder = Path(hf_hub_download(name, MANIFEST, revision=revision)).parent
        patterns = list(map(escape, owned_files(folder) | {MANIFEST}))
        progress.note(f"Using {name} from the Hub.")
        return Path(snapshot_download(name, revision=folder.name, allow_patterns=patterns))
    except CosyError:
        raise
    except Exception as error:  # the HTTP and storage libraries' errors have no common class
        if or_checkpoint and isinstance(error, EntryNotFoundError):
            return encoder_folder(name, revision)
        is_missing = isinstance(error, RemoteEntryNotFoundError)
        reason = f"it has no {MANIFEST}." if is_missing else download_failure_reason(error)
    raise CosyError(
        f"There is no model in {name}, and none came from the Hub by that name: {reason}\n"
        "Name the --out folder of a finished `cosy train`."
    )


def upload(
    folder: Path, name: str, private: bool | None, token: str | None, message: str | None
) -> str:
    from huggingface_hub import HfApi

    api, fix = HfApi(token=token), "Check the network, the name and `hf auth login`."
    # The HTTP and storage libraries' errors have no common class.
    with as_cosy_error(Exception, problem=f"Cannot upload to {name}", fix=fix):
        repo = api.create_repo(name, private=private, exist_ok=True)
        # `private` applies only to a new repository.
        if not private or api.repo_info(repo.repo_id).private:
            api.upload_folder(repo_id=repo.repo_id, folder_path=folder, commit_message=message)
            return str(repo)
    raise CosyError(
        f"{repo.repo_id} exists and is public, so nothing was sent. "
        "Make it private on the Hub, or choose another name."
    )
