from crypsis.cli.app import main

main()
