from plansync.cli.main import run

run()
