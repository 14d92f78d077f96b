"""Models on the Hugging Face Hub."""

import os
from glob import escape
from pathlib import Path

from huggingface_hub import HfApi, snapshot_download

from cosy import progress
from cosy.errors import CosyError, first_line
from cosy.hub import encoder_folder, why_not
from cosy.io.write.local_paths import HUB_NAME
from cosy.runtime.storage.folder import MANIFEST, folder_to_read, owned_files


def model_folder(
    name: str | os.PathLike[str], revision: str | None = None, *, or_checkpoint: bool = False
) -> Path:
    """`a/b` is on the Hub only if there is no `a` here, so a slip in a path asks no server.

    With `or_checkpoint`, a repository may hold a `transformers` model in place of one of ours.
    """
    if not isinstance(name, str | os.PathLike):
        raise CosyError(f"A model is named by its folder or Hub name, but this is {name!r}.")
    path = Path(name).expanduser()
    if isinstance(name, str) and HUB_NAME.fullmatch(name) and not path.parent.exists():
        return _download(name, revision, or_checkpoint)
    if revision:
        raise CosyError(f"{name} is a folder, which has no revisions. Leave that out.")
    return folder_to_read(path)


def _download(name: str, revision: str | None, or_checkpoint: bool) -> Path:
    """The manifest first, so that another kind of repository costs no large download."""
    try:
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=[MANIFEST]))
        if files := owned_files(folder):
            progress.note(f"Using {name} from the Hub.")
            commit = folder.name
            snapshot_download(name, revision=commit, allow_patterns=list(map(escape, files)))
            return folder
        if or_checkpoint:
            return encoder_folder(name, revision)
        reason = f"it has no {MANIFEST}."
    except CosyError:
        raise
    except Exception as error:  # those of the HTTP and storage libraries have no common class
        reason = why_not(error)
    raise CosyError(
        f"There is no model in {name}, and none came from the Hub by that name: {reason}\n"
        "Name the --out folder of a finished `cosy train`."
    )


def upload(
    folder: Path, name: str, private: bool | None, token: str | None, message: str | None
) -> str:
    api = HfApi(token=token)
    try:
        repository = api.create_repo(name, private=private, exist_ok=True)
        # `private` counts only for a repository that is new.
        if private and not api.repo_info(repository.repo_id).private:
            raise CosyError(
                f"{repository.repo_id} exists and is public, so nothing was sent. "
                "Make it private on the Hub, or choose another name."
            )
        api.upload_folder(repo_id=repository.repo_id, folder_path=folder, commit_message=message)
    except CosyError:
        raise
    except Exception as error:  # those of the HTTP and storage libraries have no common class
        raise CosyError(
            f"Cannot upload to {name} ({first_line(error)}). "
            "Check the network, the name and `hf auth login`."
        ) from None
    return str(repository)
