"""The command line parses arguments and prints results, and leaves the work to the library."""
