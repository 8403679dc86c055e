import pytest

from keras_gaze import GazeError
from keras_gaze.datasets import hold_out_validation, person_folds
from keras_gaze.people import UNNAMED_DATASET, Person, among, grouped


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
    ("candidate", "known", "same", "same_if_said_to_differ"),
    [
        (Person("a", "007"), Person("a", "007"), True, True),
        (Person("a", "007"), Person("a", "7"), True, True),
        (Person("a", "007"), Person("a", "70"), False, False),
        (Person("a", "007"), Person("b", "007"), True, False),
        (Person("eyediap", "7"), Person("columbia", "0007"), False, False),
        (Person("a", "007"), Person(UNNAMED_DATASET, "007"), True, True),
        (Person(UNNAMED_DATASET, "007"), Person("b", "007"), True, True),
        (Person("a", "ann", ("f1", "f2")), Person("b", "7", ("f2",)), True, True),
    ],
)
def test_who_counts_as_the_same_person(candidate, known, same, same_if_said_to_differ):
    assert among([candidate], [known]) == [candidate] * same
    assert among([candidate], [known], True) == [candidate] * same_if_said_to_differ


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (["p01", "P01", "p1", "P_01", "p 1", "ｐ０１"], 1),
        (["JohnSmith", "john_smith", "John Smith"], 1),
        (["maryann", "Mary Ann", "Mary-Ann", "J.D.", "JD", "j d 2", "JD02"], 3),
        (["0001", "1", "1.0", "1,00"], 1),
        (["Zo\u00eb", "ZOE\u0308"], 1),
        (["1-11", "11-1", "111", "p10", "p1", "p100", "1.5", "15", "0", "-"], 10),
        (["राम", "रीम"], 2),
    ],
)
def test_names_that_people_and_spreadsheets_respell_are_one_person(names, count):
    assert len(grouped(Person("lab", name) for name in names)) == count


def test_one_persons_subjects_share_a_role_in_every_split():
    """They are chained: by a name, then by a picture."""
    one = {Person("lab", "ann"), Person("lab", "Ann", ("f1",)), Person("lab", "copy", ("f1",))}
    people = [*crowd(6), *one]
    for fold in [*person_folds(people, 7), hold_out_validation(people)]:
        assert any(one <= set(role) for role in (fold.train, fold.validation, fold.test))
    assert set(among(people, [Person("other", "x", ("f1",))])) == one
    with pytest.raises(GazeError, match="There are 1, as Ann and ann and copy share"):
        hold_out_validation(sorted(one))
