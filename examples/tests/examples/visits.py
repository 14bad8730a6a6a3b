"""The job of the example `visits`, in pandas. The arguments are the events' folder, the users' table and the output."""

import sys
from pathlib import Path

import pandas
import pyarrow

pyarrow.set_cpu_count(2)
folder, users, output = map(Path, sys.argv[1:])


def successes(part: Path) -> pandas.DataFrame:
    # These engines are the fastest that pandas has, and use both threads.
    if ".csv" in part.suffixes:
        events = pandas.read_csv(part, engine="pyarrow")
    else:
        events = pandas.read_json(part, lines=True, engine="pyarrow")
    return events.loc[events["status"] < 400, ["user", "time", "bytes"]]


events = pandas.concat(map(successes, sorted(folder.iterdir())), ignore_index=True)
events = events.sort_values(["user", "time"], ignore_index=True)
starts_a_visit = (events["user"] != events["user"].shift()) | (events["time"].diff() >= 30 * 60)
visits = events.groupby(starts_a_visit.cumsum(), sort=False).agg(
    user=("user", "first"),
    start=("time", "min"),
    end=("time", "max"),
    events=("time", "size"),
    bytes=("bytes", "sum"),
)
visits = visits.merge(pandas.read_csv(users, engine="pyarrow"), on="user", how="left")
if output.suffix == ".parquet":
    visits.to_parquet(output, index=False)
else:
    visits.to_csv(output, index=False)
