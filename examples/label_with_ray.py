"""Label a Parquet data set with Ray Data, on one machine or on a cluster.

    pip install 'ray[data]'
    python examples/label_with_ray.py runs/demo messages.parquet labelled --workers 2

Each worker loads the model once. On a cluster, every node must be able to read all three paths.
"""

import argparse
from pathlib import Path

import pyarrow
import ray

import cosy

# The types are fixed, so that all the files have one schema. These are a classifier's columns.
ADDED = pyarrow.schema(
    {"label": pyarrow.string(), "score": pyarrow.float64(), "error": pyarrow.string()}
)


class Labeller:
    """Ray makes one of these in each worker, and calls it with one batch after another."""

    def __init__(self, model: str, text_column: str) -> None:
        self.model, self.text_column = cosy.load(model), text_column

    def __call__(self, batch: pyarrow.Table) -> pyarrow.Table:
        predictions = self.model.predict(batch[self.text_column].to_pylist(), top_k=1)
        for field in ADDED:
            values = pyarrow.array([row.get(field.name) for row in predictions], field.type)
            batch = batch.append_column(f"predicted_{field.name}", values)
        return batch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a classifier's folder, or its name on the Hub")
    parser.add_argument("data", help="a Parquet file, or a folder of them")
    parser.add_argument("out", help="a new folder for the labelled files")
    parser.add_argument("--text-column", default="text")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--threads", type=int, default=1, help="CPU cores for each worker")
    parser.add_argument("--batch-size", type=int, default=1024)
    options = parser.parse_args()

    # A worker may start in another directory.
    model = str(Path(options.model).resolve()) if Path(options.model).exists() else options.model
    ray.init(include_dashboard=False)
    # Reading and writing need a core, and would wait for ever if the workers reserved them all.
    spare_cores = max(0, ray.cluster_resources().get("CPU", 0) - 1)
    rows = ray.data.read_parquet(options.data)
    # Ray would put small files in one block, and a block goes to only one worker.
    rows = rows.repartition(target_num_rows_per_block=options.batch_size)
    labelled = rows.map_batches(
        Labeller,
        fn_constructor_args=(model, options.text_column),
        compute=ray.data.ActorPoolStrategy(size=options.workers),
        num_cpus=min(options.threads, spare_cores / options.workers),
        batch_size=options.batch_size,
        batch_format="pyarrow",
    )
    labelled.write_parquet(options.out, mode="error")


if __name__ == "__main__":
    main()
