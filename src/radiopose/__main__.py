from radiopose.cli import main

main()
