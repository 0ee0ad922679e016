from foal.console.cli import main

main()
