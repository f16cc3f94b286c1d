dependencies:
  idf: "~5.5.5"
targets: [esp32, esp32s3, esp32c3]
