from gazedrift.cli import main

raise SystemExit(main())
