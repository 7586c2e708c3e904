from earmark.cli.main import app

app(prog_name="earmark")
