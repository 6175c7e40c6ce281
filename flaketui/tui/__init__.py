"""The console. It draws rulings and stages edits, and holds no rules of its own.

| To add | Write | And list it in |
|---|---|---|
| A key | A function in `actions/` | `keys.ACTIONS` |
| A tab of the detail | A `detail.tab.Tab` | `detail.view.TABS` |
| A screen | A `screens.base.FullScreen` | An action that opens it |

The lists on the left are in `panes/`. All text reaches the screen through `content.py`.
"""
