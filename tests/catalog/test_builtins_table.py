from support import builtins_table


def test_the_table_in_the_docs_is_the_catalog():
    assert builtins_table.PAGE.read_text() == builtins_table.page(), "run tests/support/builtins_table.py"
