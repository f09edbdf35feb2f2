version: v2
lint:
  use:
    - STANDARD
  ignore_only:
    # Outcomes and comparisons appear by these names in JSON and in receipts.
    ENUM_VALUE_PREFIX:
      - kernseal/v1/verdict.proto
    # Both ends of these messages always come from one build.
    PACKAGE_VERSION_SUFFIX:
      - kernseal/wire
breaking:
  use:
    - FILE
  ignore:
    - kernseal/wire
