from splitlock.cli import main

main()
