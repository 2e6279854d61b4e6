from shokado.cli import main

main()
