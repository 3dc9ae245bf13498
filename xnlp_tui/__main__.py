from xnlp_tui.cli.main import main

main(prog_name="xnlp")
