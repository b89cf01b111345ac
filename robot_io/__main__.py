from robot_io.cli import main

if __name__ == "__main__":
    main()
