"""Every option, defined once for Python, the command line and the reference pages.

A function's options are the keys of a TypedDict, and it takes them as
`**options: Unpack[ThatDict]`, which type checkers understand. Each key is annotated with an
`Option`. `with_options` turns these into the function's keywords, and `judge.cli.flags.with_flags`
into its command's flags.

`judge --help` loads this folder, so it imports the types of other folders for type checkers only.
"""
