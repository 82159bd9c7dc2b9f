from wfst_phon.cli.main import run

run()
