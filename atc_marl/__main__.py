from atc_marl.cli import main

main()
