from formsel.cli import program

program()
