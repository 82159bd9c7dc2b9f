from wfst_phon.cli.start import start

start()
