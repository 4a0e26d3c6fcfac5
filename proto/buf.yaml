version: v2
lint:
  use:
    - STANDARD
  except:
    # `Interpreter` and `Kernel` are what these two are called everywhere else: in commands, logs and the manual.
    - SERVICE_SUFFIX
breaking:
  use:
    - FILE
  ignore:
    # Internal: both ends come from the same release.
    - planlang_proto/v1/kernel.proto
