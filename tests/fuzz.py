"""Coverage-guided fuzzing of the readers, outside CI. Needs `pip install atheris`.

python -m tests.fuzz plans|results CORPUS_FOLDER -max_total_time=600
"""

import sys

import atheris

with atheris.instrument_imports(include=["plansync"]):
    from plansync.history import records
    from plansync.scrub import Scrubber
    from tests.plans.test_edit import check_every_tick
    from tests.results.test_result import read


def check_results(data):
    verdicts = read(data)
    assert verdicts
    for checked in verdicts:
        record = {
            "format": 1,
            "log_type": "fuzz",
            "id": "a",
            "result": Scrubber().data(checked.data),
        }
        assert checked.errors or records.decode(records.encode(record)) == record


if __name__ == "__main__":
    atheris.Setup(
        sys.argv[:1] + sys.argv[2:],
        {"plans": check_every_tick, "results": check_results}[sys.argv[1]],
    )
    atheris.Fuzz()
