from halfseen.cli import main

main()
