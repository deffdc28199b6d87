import csv
import io

from hypothesis import given, settings
from hypothesis import strategies as st

from viewer.imaging.sheet import cell_text, write_sheet

TEXT = st.text("=a1'\",\t\n\r nß", max_size=4)
ANYTHING = st.floats() | TEXT | st.none() | st.integers() | st.booleans()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(st.floats(), TEXT, ANYTHING)),
    st.sampled_from([",", "\t"]),
    st.sampled_from(["abc", "a"]),
)
def test_a_csv_reader_gets_back_every_cell(records, delimiter, columns):
    stream = io.StringIO(newline="")
    write_sheet(
        stream, list(columns), [dict(zip("abc", record, strict=True)) for record in records], delimiter
    )
    stream.seek(0)
    expected = [[cell_text(value) for value in record[: len(columns)]] for record in records]
    assert list(csv.reader(stream, delimiter=delimiter)) == [list(columns), *expected]
