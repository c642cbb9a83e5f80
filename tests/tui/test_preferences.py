"""Themes, keys and columns."""

import pytest
from rich.color import Color

from mysqltop.config.paths import config_dir, state_dir
from mysqltop.config.reader import read_config
from mysqltop.errors import UsageError
from mysqltop.tui.preferences import RENAMED_COLUMNS, Remembered, load_preferences
from mysqltop.tui.themes import COLOURS, builtin_themes, load_theme
from tests.tui.driving import replayed


@pytest.fixture(autouse=True)
def colourful_terminal(monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.delenv("NO_COLOR", raising=False)


def write_theme(content, name="mine"):
    path = config_dir() / "themes" / f"{name}.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def configured(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return load_preferences(read_config(str(tmp_path / "config.yaml")))


def contrast(first, second):
    """As WCAG defines it."""

    def luminance(colour):
        parts = Color.parse(colour).get_truecolor().normalized
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return (
            sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True)) + 0.05
        )

    return max(luminance(first) / luminance(second), luminance(second) / luminance(first))


@pytest.mark.parametrize(
    ("name", "least"), [("dark", 4.5), ("light", 4.5), ("colour-blind", 4.5), ("high-contrast", 7)]
)
def test_every_text_colour_can_be_read(name, least):
    colours = load_theme(name).colours
    assert set(colours) == set(COLOURS)
    for role in set(COLOURS) - {"background", "bar", "cursor", "chart"}:
        assert contrast(colours[role], colours["background"]) >= least, role
        assert contrast(colours[role], colours["cursor"]) >= 3, role


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_theme_changes_only_what_it_names(encoding):
    write_theme('extends: light\r\ncritical: "#FF0000"  \r\nok: Bright Green\r\n'.encode(encoding))
    theme = load_theme("mine")
    assert theme.colours == {**load_theme("light").colours, "critical": "#ff0000", "ok": "bright_green"}
    assert not theme.dark


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("critical: #ff0000", "without quotes"),
        ("critical: reddish", "must be a colour"),
        ("critical: [1, 2]", "must be a colour"),
        ("critcal: red", "unknown setting"),
        ("extends: mine", "extends must be one of"),
        ("dark: perhaps", "true or false"),
        ("critical: red: blue", ""),
    ],
)
def test_a_bad_theme_is_reported_with_its_line(line, cause):
    write_theme(f"about: Mine\n{line}\n")
    with pytest.raises(UsageError, match=rf"mine\.yaml:2: .*{cause}"):
        load_preferences(theme="mine")


async def test_a_broken_theme_in_the_config_does_not_keep_the_console_shut(tmp_path):
    write_theme("critical: reddish\n")
    preferences = configured(tmp_path, "theme: mine\n")
    assert preferences.theme.name == "dark"
    async with replayed(preferences=preferences, size=(200, 30)) as screen:
        assert "mine.yaml:1" in screen.lines[-1]


async def test_each_theme_can_be_applied_and_the_choice_is_remembered():
    async with replayed() as screen:
        for downs, name in enumerate(builtin_themes()):
            await screen.press("T", "home", *["down"] * downs, "enter")
            await screen.until(lambda name=name: load_preferences().theme.name == name)
            style = screen.console.screen.get_style_at(40, 20)
            assert (style.bgcolor.name if style.bgcolor else "default") == load_theme(name).colours[
                "background"
            ]
    assert load_preferences(theme="light").theme.name == "light"


def test_a_damaged_memory_is_forgotten():
    state_dir().mkdir(parents=True, exist_ok=True)
    (state_dir() / "console.json").write_bytes(b'{"theme": 7, "col')
    assert load_preferences().theme.name == "dark"


async def test_keys_can_be_rebound_and_the_screen_names_the_new_ones(tmp_path):
    preferences = configured(tmp_path, "keys:\n  redo: [f, F5]\n  help: ','\n  down: [j, down]\n")
    async with replayed(preferences=preferences) as screen:
        assert screen.lines[-1].endswith(", help")
        await screen.press("5", "?")
        assert screen.console.panel_state.panel.name == "overview"
        await screen.press("j")
        assert screen.cursor_line
        for key, panel in (("f", "redo"), (",", "help"), ("f5", "redo"), ("1", "sessions")):
            await screen.press(key)
            assert screen.console.panel_state.panel.name == panel


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("keys:\n  redo: r\n  qiut: x\n", "no command 'qiut'"),
        ("keys:\n  redo: r\n  quit: any key\n", "not a key"),
        ("keys:\n  redo: r\n  quit: r\n", "both redo and quit"),
        ("columns:\n  fleet: [server]\n  sesions: [id]\n", "no table 'sesions'"),
    ],
)
def test_a_mistake_in_keys_or_columns_is_reported_with_its_line(tmp_path, text, cause):
    with pytest.raises(UsageError, match=rf"config\.yaml:3: .*{cause}"):
        configured(tmp_path, text)


async def test_columns_come_from_the_config_or_are_chosen_and_remembered(tmp_path):
    def heading():
        return next(line for line in screen.lines if "STATEMENT" in line).split()

    preferences = configured(tmp_path, "columns:\n  sessions: [DB, id, statment, statement]\n")
    async with replayed(preferences=preferences) as screen:
        assert heading() == ["DB", "ID", "STATEMENT"]
        assert "no column 'statment'" in screen.console.view.problems[0]
        await screen.press("1", "C", "down", "space", "enter")
        await screen.until(lambda: heading() == ["ID", "USER", "DB", "STATEMENT"])
    assert load_preferences().columns["sessions"] == ["id", "user", "db", "statement"]


async def test_columns_that_were_renamed_are_still_found_by_their_released_names(tmp_path):
    Remembered(columns={"sessions-shape": ["shape", "active"]}).save()
    text = "columns:\n  fleet: [Server, run, waits, history, redo]\n  locks: [session, behind]\n"
    async with replayed("db1", "db2", preferences=configured(tmp_path, text)) as screen:
        for keys, headings in (
            ("F", "SERVER RUNNING LOCK WAITS HISTORY LIST CHECKPOINT AGE"),
            ("2", "SESSION BLOCKS"),
            ("1 left", "DIGEST ACTIVE"),
        ):
            await screen.press(*keys.split())
            assert headings.split() in [line.split() for line in screen.lines]
        assert not screen.console.preferences.problems
        for panel, renamed in RENAMED_COLUMNS.items():
            await screen.console.run_command(panel)
            state, names = screen.console.panel_state, set()
            for mode in state.panel.modes or ("",):
                state.set_mode(mode)
                screen.console.redraw()
                names |= {column.name for column in state.page.table.columns} if state.page.table else set()
            assert not names or set(renamed.values()) <= names, panel
