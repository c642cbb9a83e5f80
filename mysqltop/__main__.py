from mysqltop.cli.main import main

raise SystemExit(main())
