from shelf.cli.main import main

main()
