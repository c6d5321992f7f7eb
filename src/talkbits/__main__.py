from talkbits.cli.main import main

main()
