"""A compilation remembers the files of the roots only while nothing can have changed them."""
import pytest


@pytest.mark.parametrize("shortcuts", [True, False])
def test_a_template_sees_what_a_command_has_done_to_the_tree(box, shortcuts):
    box.configure(shortcuts=shortcuts)
    box.tree({"word.txt": "old", "second.sls": "old: test.nop", "first.sls": """
        {% macro look() %}{% include 'word.txt' %} {% include 'new.txt' ignore missing %}.
        {%- endmacro %}
        before {{ look() }}: test.nop
        {% import_text 'second.sls' as unused %}
        {% do salt['cmd.shell']('cd /srv/salt; printf newer >word.txt; printf made >new.txt; '
                                ~ 'echo last: test.nop >second.sls') %}
        after {{ look() }}: test.nop
        """})
    assert list(box.local("state.apply", "first,second").states) == [
        "before old .", "after newer made.", "last"]
