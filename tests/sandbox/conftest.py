from types import SimpleNamespace

import pytest

from class_kit import NAME, source_path
from floatlab.study.files import course_source


@pytest.fixture(scope="module")
def confined(new_course):
    course = new_course()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_SITE_TOKEN", "made-up")
        launcher = course.launcher()
    secrets = course.root / "gradebook.db", course.root / "secret_seed.txt", source_path(course)
    solution = course_source() / "solutions" / NAME / f"{NAME}.ipynb"
    with launcher:
        yield SimpleNamespace(launcher=launcher, secrets=secrets, solution=solution)
