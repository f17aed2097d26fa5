title: "tinybert-mtl"
description: "Train, export and package en_tinybert_mtl and en_litemul. Set a variable with: spacy project run all . --vars.NAME VALUE"

vars:
  data: "assets"             # the folder that holds the benchmarks
  datasets: "auto"           # auto, all, starter, or some of sst2,qqp,stsb,conll2003,ewt,tweebank,tweebank_ner
  backbone: "default"        # a hub name or a folder; the default is huawei-noah/TinyBERT_General_4L_312D
  config: "configs/mtl.cfg"  # what is trained, and how
  steps: "auto"              # training steps; auto is the config's, or fewer on the starter corpus
  minutes: "auto"            # time limit of training, 0 for none; auto is the config's, or less on the starter corpus
  gpu: -1                    # the GPU to train on; -1 is the CPU
  teacher_backbone: "FacebookAI/roberta-base"  # for best: what its teacher is trained from
  teacher: "training/best/exported"            # for shrink: the pipeline or ensemble that teaches
  shape: "auto"                                # for shrink: the student's layers, width and feed-forward units, such as 6x320x480
  cut_from: "training/best/latest/best"        # for shrink: the trained PyTorch pipeline that the student is cut from
  base_models: "google-bert/bert-base-uncased,FacebookAI/roberta-base,albert/albert-base-v2,openai-community/gpt2"  # for survey
  small_models: "default,sentence-transformers/all-MiniLM-L6-v2,sentence-transformers/paraphrase-MiniLM-L3-v2"  # for survey
  litemul_teacher: "training/exported"         # for litemul: the joint pipeline that teaches it, a folder or an installed one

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
  # More text for teachers to label: spacy project assets --extra
  - dest: "${vars.data}/wnut17/wnut17train.conll"
    url: "https://raw.githubusercontent.com/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603/wnut17train.conll"
    checksum: "c213127d9438fb2c64fe0fabe8644489"
    extra: true
  - dest: "${vars.data}/squad/train-v1.1.json"
    url: "https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v1.1.json"
    checksum: "981b29407e0affa3b1b156f72073b945"
    extra: true

workflows:
  all: [corpus, train, export, evaluate, package]
  best: [corpus, train, extended-corpus, teacher, best-teach, best-train, best-refine, best-export, best-evaluate, best-package]
  shrink: [extended-corpus, shrink-prune, shrink-teach, shrink-train, shrink-export, shrink-evaluate, shrink-package]
  paper: [corpus, paper-arms]
  ablation: [extended-corpus, teacher, ablation-arms]
  litemul: [litemul-teacher, litemul-corpus, litemul-teach, litemul-train, litemul-export, litemul-evaluate, litemul-package]
  litemul-study: [litemul-corpus, litemul-arms]

commands:
  - name: corpus
    help: "Read and split the benchmarks and the starter corpus"
    script:
      - 'python scripts/step.py corpus corpus "${vars.data}" "${vars.datasets}"'
    deps: ["${vars.data}", assets/starter, scripts/step.py, components/tinybert_mtl]
    outputs: [corpus]

  - name: train
    help: "Train all heads jointly, or resume"
    script:
      - 'python scripts/step.py train . "${vars.config}" ${vars.gpu} ${vars.steps} ${vars.minutes} "${vars.backbone}"'
    deps: [corpus, "${vars.config}", scripts/step.py, components/tinybert_mtl]
    outputs: [training/latest]

  - name: export
    help: "Quantise the pipeline, so that it needs no PyTorch"
    script:
      - 'python scripts/step.py export .'
    deps: [training/latest/best, corpus, scripts/step.py, components/tinybert_mtl]
    outputs: [training/exported]

  - name: evaluate
    help: "Score the pipeline on the test sets, and write its report"
    script:
      - 'python scripts/step.py evaluate .'
    deps: [training/exported, corpus, assets/behaviours, scripts/step.py, components/tinybert_mtl]
    outputs: [metrics/scores.json, metrics/report.html]

  - name: package
    help: "Build the wheels of the library and the pipeline"
    script:
      - 'python scripts/step.py package .'
    deps: [training/exported, metrics/scores.json, pyproject.toml, README.md, scripts/step.py, components/tinybert_mtl]
    outputs: [packages]

  - name: evaluate-trained
    help: "Score the PyTorch model on the test sets, to see what int8 costs"
    script:
      - 'python scripts/step.py evaluate . trained'
    deps: [training/latest/best, corpus, scripts/step.py, components/tinybert_mtl]
    outputs: [metrics/trained]

  - name: benchmark
    help: "Time each interface of the pipeline, and its training, beside what users would otherwise run"
    script:
      - 'python scripts/benchmark.py benchmark "${vars.data}"'
      - 'python scripts/benchmark_extras.py'
    deps: [training/exported, corpus, scripts/benchmark.py, components/tinybert_mtl]
    no_skip: true

  - name: extended-corpus
    help: "The corpus, with unlabelled and augmented text for teachers to label"
    script:
      - 'python scripts/step.py corpus corpus-extended "${vars.data}" "${vars.datasets}" "${vars.backbone}"'
    deps: ["${vars.data}", assets/starter, scripts/step.py, components/tinybert_mtl]
    outputs: [corpus-extended]

  - name: teacher
    help: "Train a larger model for sentiment, similarity and entities, or resume, and quantise it"
    script:
      - 'python scripts/step.py train teacher configs/teacher.cfg ${vars.gpu} ${vars.steps} ${vars.minutes} "${vars.teacher_backbone}"'
      - 'python scripts/step.py export teacher'
    deps: [corpus-extended, configs/teacher.cfg, scripts/step.py, components/tinybert_mtl]
    outputs: [training/teacher/latest, training/teacher/exported]

  - name: best-teach
    help: "Cache the teacher's outputs, or resume"
    script:
      - 'python scripts/step.py teach configs/best.cfg ${vars.gpu}'
    deps: [corpus-extended, configs/best.cfg, scripts/step.py, components/tinybert_mtl]
    no_skip: true

  - name: best-train
    help: "Train the joint pipeline further on labels and lessons, or resume"
    script:
      - 'python scripts/step.py train taught configs/best.cfg ${vars.gpu} ${vars.steps} ${vars.minutes} "${vars.backbone}"'
    deps: [corpus-extended, configs/best.cfg, training/latest/best, training/best/lessons, scripts/step.py, components/tinybert_mtl]
    outputs: [training/taught/latest]

  - name: best-refine
    help: "Train a second round, with more of the tasks that still gain, or resume"
    script:
      - 'python scripts/step.py train best configs/best.cfg ${vars.gpu} ${vars.steps} ${vars.minutes} "${vars.backbone}" auto configs/refine.yml'
    deps: [corpus-extended, configs/best.cfg, configs/refine.yml, training/taught/latest/best, training/best/lessons, scripts/step.py, components/tinybert_mtl]
    outputs: [training/best/latest]

  - name: best-export
    help: "Quantise the best pipeline, so that it needs no PyTorch"
    script:
      - 'python scripts/step.py export best'
    deps: [training/best/latest/best, corpus-extended, scripts/step.py, components/tinybert_mtl]
    outputs: [training/best/exported]

  - name: best-evaluate
    help: "Score the best pipeline on the test sets, and write its report"
    script:
      - 'python scripts/step.py evaluate best'
    deps: [training/best/exported, corpus-extended, assets/behaviours, scripts/step.py, components/tinybert_mtl]
    outputs: [metrics/best/scores.json, metrics/best/report.html]

  - name: best-package
    help: "Build the wheels of the library and the best pipeline"
    script:
      - 'python scripts/step.py package best'
    deps: [training/best/exported, metrics/best/scores.json, pyproject.toml, README.md, scripts/step.py, components/tinybert_mtl]
    outputs: [packages/best]

  - name: shrink-prune
    help: "Cut a student's backbone from a trained pipeline"
    script:
      - 'python scripts/step.py prune "${vars.cut_from}" ${vars.shape} configs/shrink.cfg'
    deps: [corpus-extended, "${vars.cut_from}", scripts/step.py, components/tinybert_mtl]
    outputs: [training/shrink/pruned]

  - name: shrink-teach
    help: "Cache the teacher's outputs, or resume"
    script:
      - 'python scripts/step.py teach configs/shrink.cfg ${vars.gpu} "${vars.teacher}"'
    deps: [corpus-extended, configs/shrink.cfg, scripts/step.py, components/tinybert_mtl]
    no_skip: true

  - name: shrink-train
    help: "Train the student, or resume"
    script:
      - 'python scripts/step.py train shrink configs/shrink.cfg ${vars.gpu} ${vars.steps} ${vars.minutes} auto "${vars.teacher}"'
    deps: [corpus-extended, configs/shrink.cfg, training/shrink/pruned, "${vars.teacher}", scripts/step.py, components/tinybert_mtl]
    outputs: [training/shrink/latest]

  - name: shrink-export
    help: "Quantise the shrink pipeline, so that it needs no PyTorch"
    script:
      - 'python scripts/step.py export shrink'
    deps: [training/shrink/latest/best, corpus-extended, scripts/step.py, components/tinybert_mtl]
    outputs: [training/shrink/exported]

  - name: shrink-evaluate
    help: "Score the shrink pipeline on the test sets, and write its report"
    script:
      - 'python scripts/step.py evaluate shrink'
    deps: [training/shrink/exported, corpus-extended, assets/behaviours, scripts/step.py, components/tinybert_mtl]
    outputs: [metrics/shrink/scores.json, metrics/shrink/report.html]

  - name: shrink-package
    help: "Build the wheels of the library and the shrink pipeline"
    script:
      - 'python scripts/step.py package shrink'
    deps: [training/shrink/exported, metrics/shrink/scores.json, pyproject.toml, README.md, scripts/step.py, components/tinybert_mtl]
    outputs: [packages/shrink]

  - name: paper-arms
    help: "Run the TinyBERT paper's study: joint, then fine-tuned, and single-task"
    script:
      - 'python scripts/study.py paper "${vars.backbone}" ${vars.gpu} ${vars.steps}'
    deps: [corpus, configs/paper.cfg, scripts/study.py, components/tinybert_mtl]
    outputs: [metrics/paper]

  - name: ablation-arms
    help: "Compare the training methods in short runs"
    script:
      - 'python scripts/study.py ablation "${vars.backbone}" ${vars.gpu} ${vars.steps}'
    deps: [corpus-extended, configs/best.cfg, configs/ablation.yml, training/teacher/exported, scripts/study.py, components/tinybert_mtl]
    outputs: [metrics/ablation]

  - name: litemul-teacher
    help: "Train the joint pipeline that teaches LiteMuL, unless it is there"
    script:
      - 'python scripts/step.py joint_teacher "${vars.litemul_teacher}" "${vars.data}" "${vars.datasets}" ${vars.gpu} "${vars.backbone}"'
    deps: [scripts/step.py, components/tinybert_mtl]
    no_skip: true

  - name: litemul-corpus
    help: "The tagged sets, with unlabelled text for the joint pipeline to tag"
    script:
      - 'python scripts/step.py tagging_corpus corpus-litemul "${vars.data}" "${vars.datasets}" "${vars.backbone}"'
    deps: ["${vars.data}", assets/starter, scripts/step.py, components/tinybert_mtl]
    outputs: [corpus-litemul]

  - name: litemul-teach
    help: "Cache the joint pipeline's tags, or resume"
    script:
      - 'python scripts/step.py teach configs/litemul.cfg ${vars.gpu} "${vars.litemul_teacher}"'
    deps: [corpus-litemul, configs/litemul.cfg, scripts/step.py, components/tinybert_mtl]
    no_skip: true

  - name: litemul-train
    help: "Train LiteMuL, or resume"
    script:
      - 'python scripts/step.py train litemul configs/litemul.cfg ${vars.gpu} ${vars.steps} ${vars.minutes} auto "${vars.litemul_teacher}"'
    deps: [corpus-litemul, configs/litemul.cfg, training/litemul/lessons, scripts/step.py, components/tinybert_mtl]
    outputs: [training/litemul/latest]

  - name: litemul-export
    help: "Quantise LiteMuL"
    script:
      - 'python scripts/step.py export litemul'
    deps: [training/litemul/latest/best, corpus-litemul, scripts/step.py, components/tinybert_mtl]
    outputs: [training/litemul/exported]

  - name: litemul-evaluate
    help: "Score the litemul pipeline on the test sets, and write its report"
    script:
      - 'python scripts/step.py evaluate litemul'
    deps: [training/litemul/exported, corpus-litemul, assets/behaviours, scripts/step.py, components/tinybert_mtl]
    outputs: [metrics/litemul/scores.json, metrics/litemul/report.html]

  - name: litemul-package
    help: "Build the wheels of the library and the litemul pipeline"
    script:
      - 'python scripts/step.py package litemul'
    deps: [training/litemul/exported, metrics/litemul/scores.json, pyproject.toml, README.md, scripts/step.py, components/tinybert_mtl]
    outputs: [packages/litemul]

  - name: litemul-conll
    help: "Train the same recipe on CoNLL-2003's own POS tags, and score it"
    script:
      - 'python scripts/study.py litemul_conll "${vars.litemul_teacher}" ${vars.steps} ${vars.minutes}'
    deps: [corpus-litemul, configs/litemul.cfg, training/litemul/lessons, scripts/study.py, components/tinybert_mtl]
    outputs: [metrics/litemul-conll]

  - name: litemul-arms
    help: "Run the LiteMuL paper's study: joint against separate, and variant against variant"
    script:
      - 'python scripts/study.py litemul ${vars.steps}'
    deps: [corpus-litemul, configs/litemul_paper.cfg, configs/litemul_study.yml, scripts/study.py, components/tinybert_mtl]
    outputs: [metrics/litemul-study]

  - name: litemul-benchmark
    help: "Time en_litemul beside en_core_web_sm and three feature CRFs"
    script:
      - 'python scripts/benchmark_litemul.py'
    deps: [training/litemul/exported, corpus-litemul, scripts/benchmark_litemul.py, components/tinybert_mtl]
    no_skip: true

  - name: survey
    help: "Compare backbones and their ensembles on the corona tweets and GMB"
    script:
      - 'python scripts/survey.py survey "${vars.data}" "${vars.base_models}" "${vars.small_models}" ${vars.gpu} ${vars.minutes}'
    deps: ["${vars.data}/corona", "${vars.data}/gmb", scripts/survey.py, components/tinybert_mtl]
    outputs: [metrics/survey]
