- id: splitlock-verify
  name: splitlock verify
  description: Check every manifest against its dataset.
  entry: splitlock verify
  args: [manifests]
  language: python
  # A change to the data breaks a manifest that the commit does not touch.
  pass_filenames: false
  always_run: true
- id: splitlock-verify-no-data
  name: splitlock verify --no-data
  description: Check every manifest by itself, where the data is not at hand.
  entry: splitlock verify --no-data
  args: [manifests]
  language: python
  pass_filenames: false
  always_run: true
