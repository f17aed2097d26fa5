title: "tinybert-mtl"
description: "Train, export and package en_tinybert_mtl. Set a variable with: spacy project run all . --vars.NAME VALUE"

vars:
  data: "assets"             # the folder that holds the benchmarks
  datasets: "auto"           # auto, all, starter, or some of sst2,qqp,stsb,conll2003,ewt,tweebank,tweebank_ner
  backbone: "default"        # a hub name or a folder; the default is huawei-noah/TinyBERT_General_4L_312D
  config: "configs/mtl.cfg"  # what is trained, and how
  steps: "auto"              # training steps; auto is the config's, or fewer on the starter corpus
  minutes: "auto"            # time limit of training, 0 for none; auto is the config's, or less on the starter corpus
  gpu: -1                    # the GPU to train on; -1 is the CPU

# The checksums here are MD5. The corpus step checks the SHA-256 of each archive before it unpacks it.
assets:
  - dest: "${vars.data}/SST-2.zip"
    url: "https://dl.fbaipublicfiles.com/glue/data/SST-2.zip"
    checksum: "9f81648d4199384278b86e315dac217c"
  - dest: "${vars.data}/QQP-clean.zip"
    url: "https://dl.fbaipublicfiles.com/glue/data/QQP-clean.zip"
  - dest: "${vars.data}/STS-B.zip"
    url: "https://dl.fbaipublicfiles.com/glue/data/STS-B.zip"
  - dest: "${vars.data}/conll2003.zip"
    url: "https://data.deepai.org/conll2003.zip"
  - dest: "${vars.data}/UD_English-EWT/en_ewt-ud-train.conllu"
    url: "https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/4c89b5833a70aa5ed3a00bad2f23f57992cc7df8/en_ewt-ud-train.conllu"
    checksum: "fa9865539033efcf99ea90f8b93d6646"
  - dest: "${vars.data}/UD_English-EWT/en_ewt-ud-dev.conllu"
    url: "https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/4c89b5833a70aa5ed3a00bad2f23f57992cc7df8/en_ewt-ud-dev.conllu"
    checksum: "cb1da95ff28a449cb9bc286c922e15e1"
  - dest: "${vars.data}/UD_English-EWT/en_ewt-ud-test.conllu"
    url: "https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/4c89b5833a70aa5ed3a00bad2f23f57992cc7df8/en_ewt-ud-test.conllu"
    checksum: "01630da0129f8600ef761dbcfd18b9e2"
  - dest: "${vars.data}/Tweebank/en-ud-tweet-train.conllu"
    url: "https://raw.githubusercontent.com/Oneplus/Tweebank/2bdd029fb16321c715c00480b7df58df22901e18/en-ud-tweet-train.conllu"
    checksum: "cf0e0854cf2074d5a87973a0711981a3"
  - dest: "${vars.data}/Tweebank/en-ud-tweet-dev.conllu"
    url: "https://raw.githubusercontent.com/Oneplus/Tweebank/2bdd029fb16321c715c00480b7df58df22901e18/en-ud-tweet-dev.conllu"
    checksum: "18b663096f7c016d040bb95aadb0f93a"
  - dest: "${vars.data}/Tweebank/en-ud-tweet-test.conllu"
    url: "https://raw.githubusercontent.com/Oneplus/Tweebank/2bdd029fb16321c715c00480b7df58df22901e18/en-ud-tweet-test.conllu"
    checksum: "ec4ec76127630a8850cbc26f2e65eff5"
  - dest: "${vars.data}/Tweebank-NER/train.bio"
    url: "https://raw.githubusercontent.com/mit-ccc/TweebankNLP/442697870da961db2b3c5a9442ca17beb5fdbfd9/Tweebank-NER-v1.0/train.bio"
    checksum: "d7b463d90d0eb0410812a3f4bb9de747"
  - dest: "${vars.data}/Tweebank-NER/dev.bio"
    url: "https://raw.githubusercontent.com/mit-ccc/TweebankNLP/442697870da961db2b3c5a9442ca17beb5fdbfd9/Tweebank-NER-v1.0/dev.bio"
    checksum: "5e8844104ad3ff65cb83284e0969ea3d"
  - dest: "${vars.data}/Tweebank-NER/test.bio"
    url: "https://raw.githubusercontent.com/mit-ccc/TweebankNLP/442697870da961db2b3c5a9442ca17beb5fdbfd9/Tweebank-NER-v1.0/test.bio"
    checksum: "21bd304c73650a53c61dccb464a08efd"

workflows:
  all: [corpus, train, export, evaluate, package]

commands:
  - name: corpus
    help: "Read and split the benchmarks and the starter corpus"
    script:
      - 'python scripts/step.py corpus "${vars.data}" "${vars.datasets}"'
    deps: ["${vars.data}", assets/starter, scripts/step.py, components/tinybert_mtl]
    outputs: [corpus]

  - name: train
    help: "Train all heads jointly, or resume"
    script:
      - 'python scripts/step.py train "${vars.config}" "${vars.backbone}" ${vars.gpu} ${vars.steps} ${vars.minutes}'
    deps: [corpus, "${vars.config}", scripts/step.py, components/tinybert_mtl]
    outputs: [training/latest]

  - name: export
    help: "Quantise the best model to an int8 pipeline that needs no PyTorch"
    script:
      - "python scripts/step.py export"
    deps: [training/latest/best, corpus, scripts/step.py, components/tinybert_mtl]
    outputs: [training/exported]

  - name: evaluate
    help: "Score the int8 pipeline on the test sets"
    script:
      - "python scripts/step.py evaluate"
    deps: [training/exported, corpus, scripts/step.py, components/tinybert_mtl]
    outputs: [metrics/scores.json]

  - name: package
    help: "Build the wheels of the library and the pipeline"
    script:
      - "python scripts/step.py package"
    deps: [training/exported, metrics/scores.json, pyproject.toml, README.md, scripts/step.py, components/tinybert_mtl]
    outputs: [packages]

  - name: evaluate-trained
    help: "Score the PyTorch model on the test sets, to see what int8 costs"
    script:
      - "python scripts/step.py evaluate training/latest/best metrics/scores-trained.json"
    deps: [training/latest/best, corpus, scripts/step.py, components/tinybert_mtl]
    outputs: [metrics/scores-trained.json]

  - name: benchmark
    help: "Time the pipeline and its training beside an int8 encoder and stock spacy-transformers"
    script:
      - "python scripts/benchmark.py"
    deps: [training/exported, corpus, scripts/benchmark.py, components/tinybert_mtl]
    no_skip: true
