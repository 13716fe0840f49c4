# A user's file may name this in its defaults. gbench's own settings lie beneath every command.
