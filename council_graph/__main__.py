from council_graph.cli import main

main()
