"""How time and memory grow with the input: `python benchmarks/scaling.py [NAME...]`."""

import csv
import gzip
import json
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from multiprocessing import Process
from pathlib import Path

from measuring import cost_of, record_missing

Rows = Iterable[dict[str, str]]

USUAL_ROWS = 20_000


def rows(count: int, characters: int = 150) -> Iterator[dict[str, str]]:
    filler = ('The "parcel", late again. ' * (characters // 20))[:characters]
    return ({"text": f"{at} {filler}", "label": "abc"[at % 3]} for at in range(count))


def write_lines(path: Path, records: Rows) -> None:
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def write_array(path: Path, records: Rows) -> None:
    path.write_text(json.dumps(list(records)))


def write_csv(path: Path, records: Rows) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, ["text", "label"])
        writer.writeheader()
        writer.writerows(records)


def write_workbook(path: Path, records: Rows) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["text", "label"])
    for record in records:
        sheet.append(list(record.values()))
    book.save(path)


def write_parquet(path: Path, records: Rows) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(records)), path)


WRITERS = {
    "jsonl": write_lines,
    "jsonl.gz": write_lines,
    "json": write_array,
    "csv": write_csv,
    "xlsx": write_workbook,
    "parquet": write_parquet,
}


def apart(work: Callable[..., object], *arguments: object) -> None:
    """A child starts with its parent's peak memory, so this process must stay small."""
    process = Process(target=work, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(process.exitcode)


def write(path: Path, count: int, characters: int) -> None:
    WRITERS[path.name.partition(".")[2]](path, rows(count, characters))


def readers(folder: Path) -> dict[str, object]:
    """`cosy check` on ten times the rows, and on texts ten times as long."""
    shapes = {suffix: [(USUAL_ROWS, 150), (10 * USUAL_ROWS, 150)] for suffix in WRITERS}
    for suffix in ("jsonl", "csv"):
        shapes[suffix] += [(10, 900_000), (10, 9_000_000)]
    result = {}
    for suffix, sizes in shapes.items():
        for count, characters in sizes:
            apart(write, path := folder / f"rows.{suffix}", count, characters)
            name = f"{suffix}, {count} rows of {characters} characters"
            result[name] = cost_of("check", path, "--task", "classify")
    return dict(result)


def train_small_model(folder: Path) -> None:
    """Tiny weights make a million rows quick, and leave little to hide a leak behind."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    import random

    import cosy
    from cosy.config.groups import ParserSettings
    from cosy.training.parser_run import train_parser
    from tests import toys

    encoder = toys.save_encoder("xlm-roberta", folder / "encoder")
    treebank = [toys.sentence(random.Random(seed)) for seed in range(160)]
    settings = ParserSettings(trunk=encoder, layers=(1,), batch_size=8, epochs=3)
    train_parser({Path("en"): treebank}, settings)[0].write(folder / "parser")
    options = {"encoder": encoder, "parser": folder / "parser", "epochs": 1}
    cosy.train(task="classify", train=toys.rows("classify", 40), out=folder / "model", **options)


def streaming(folder: Path) -> dict[str, object]:
    """One row in five is a new text."""
    apart(train_small_model, folder)
    result = {}
    for count in (10_000, 1_000_000):
        path = folder / "texts.jsonl"
        write_lines(path, ({"text": f"{at // 5:06}"} for at in range(count)))
        result[f"parse, {count} rows"] = cost_of("parse", path, "--parser", folder / "parser")
        result[f"predict, {count} rows"] = cost_of("predict", folder / "model", path)
    return dict(result)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        measures = {"scaling-readers": readers, "scaling-streams": streaming}
        record_missing({k: partial(f, Path(folder)) for k, f in measures.items()}, sys.argv[1:])


if __name__ == "__main__":
    main()
