from bleuprint.cli.main import main

main()
