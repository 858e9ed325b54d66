from chiplane.cli import main

main()
