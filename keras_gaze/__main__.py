from keras_gaze.cli import main

raise SystemExit(main())
