"""`weir mutate`: plants defects in models' compiled SQL, one at a time, and sees which the checks notice.

models = choose_models(session, selection)
with open_baseline(session, models) as baseline, open_harness(session, baseline, models) as harness:
    results = [harness.judge(mutant) for mutant in harness.mutants]
"""
