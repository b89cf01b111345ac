from robot_io.cli import main

main()
