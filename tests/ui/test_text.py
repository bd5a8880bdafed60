from ttviz_core.ui.text import literal


def test_a_quoted_command_is_code_and_any_other_backtick_is_text():
    assert literal("Run `ttviz fix`.") == "Run `ttviz fix`\\."
    assert literal("`ttviz ![x](y)`") == r"\`ttviz \!\[x\]\(y\)\`"
