# The second round of the workflow `best`: configs/best.cfg with these settings. The taggers have stopped gaining by
# then, so their share of the batches goes to the heads that have not.

paths.start_from: training/taught/latest/best
system.seed: 1
training.max_steps: 10000
training.eval_frequency: 1000
components.trainer.learn_rate: 0.0002
components.trainer.max_minutes: 95
corpora.train.boosts.sst2: 1.7
corpora.train.boosts.more_opinions: 1.7
corpora.train.boosts.qqp: 1.9
corpora.train.boosts.more_tweets: 0.7
corpora.train.boosts.conll2003: 1.3
corpora.train.boosts.ewt: 1.0
