"""What the keys do, apart from moving around.

An action is a function that takes the screen. Its entry in `keys.ACTIONS` has the function's name,
and names the module here that holds it. A module is imported when its key is first pressed, so it
does not delay the first frame. An action that cannot act says why, with `screen.refuse`.
"""
