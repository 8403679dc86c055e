import pytest

from keras_gaze import GazeError
from keras_gaze.datasets import hold_out_validation, person_folds
from keras_gaze.people import UNNAMED_DATASET, Person, among


def crowd(count):
    return [Person("lab", f"p{index}") for index in range(count)]


@pytest.mark.parametrize("count", [3, 4, 5, 7, 15, 42, 200])
def test_folds_test_everyone_once_and_keep_roles_apart(count):
    people = crowd(count)
    folds = person_folds(people)
    assert sorted(person for fold in folds for person in fold.test) == sorted(people)
    for fold in folds:
        assert fold.train and fold.validation and fold.test
        assert sorted(fold.train + fold.validation + fold.test) == sorted(people)
    assert folds == person_folds(reversed(people))


def test_without_a_fold_all_but_a_few_people_train():
    fold = hold_out_validation(crowd(42))
    assert (len(fold.train), len(fold.validation), len(fold.test)) == (37, 5, 0)


def test_too_few_people_are_refused():
    with pytest.raises(GazeError, match="at least 3 people"):
        person_folds(crowd(2))
    with pytest.raises(GazeError, match="at least 2 people"):
        hold_out_validation(crowd(1))


@pytest.mark.parametrize(
    ("candidate", "known", "same"),
    [
        (Person("a", "007"), Person("a", "007"), True),
        (Person("a", "007"), Person("a", "7"), False),
        (Person("a", "007"), Person("b", "007"), False),
        (Person("a", "007"), Person(UNNAMED_DATASET, "007"), True),
        (Person(UNNAMED_DATASET, "007"), Person("b", "007"), True),
        (Person("a", "007", ("f1", "f2")), Person("b", "7", ("f2",)), True),
    ],
)
def test_who_counts_as_the_same_person(candidate, known, same):
    assert among([candidate], [known]) == ([candidate] if same else [])
