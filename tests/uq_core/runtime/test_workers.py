from concurrent.futures import ThreadPoolExecutor

from uq_core import Runtime
from uq_core.errors import without_secrets


def test_only_a_few_tasks_are_in_flight():
    made = []

    def items():
        for item in range(100):
            made.append(item)
            yield item

    with (
        ThreadPoolExecutor(2) as pool,
        Runtime(workers=2, executor=pool).start() as progress,
    ):
        for done, outcome in enumerate(progress.map(abs, items(), 100)):
            assert outcome == done
            assert len(made) - done <= 8
    assert len(made) == 100


def test_credentials_are_scrubbed_from_text():
    for text in (
        "/vsicurl/https://ann:hunter2@example.org/a.tif",
        "https://example.org/a.tif?X-Amz-Signature=hunter2&b=1",
        "PG:dbname=x user=ann password='hunter2 more' table=t",
    ):
        assert "hunter2" not in without_secrets(text)
    assert without_secrets("Is it forest? 50% & more.tif") == "Is it forest? 50% & more.tif"
