website:
  sidebar:
    contents:
      - index.ipynb
      - section: Guides
        contents:
          - guides/connectomes.ipynb
          - guides/freesurfer.ipynb
          - guides/files.ipynb
          - guides/cluster.ipynb
          - guides/choosing_a_model.ipynb
          - guides/calibration.ipynb
          - guides/benchmarks.ipynb
          - guides/reference.ipynb
          - guides/contributing.ipynb
      - section: Replications
        contents:
          - papers/cheplygina2014.ipynb
          - papers/zhuang2019.ipynb
      - section: Course
        contents:
          - lessons/1_chance_correlation.ipynb
          - lessons/2_selecting_outside_the_folds.ipynb
          - lessons/3_anatomy_as_a_prior.ipynb
          - lessons/4_penalties_and_criteria.ipynb
          - lessons/5_permutations_confounds_and_power.ipynb
      - section: Library
        contents:
          - library/index.ipynb
          - section: Shared parts
            contents:
              - library/core/kernels.ipynb
              - library/core/edges.ipynb
              - library/core/features.ipynb
              - library/core/splits.ipynb
              - library/core/shuffles.ipynb
              - library/core/covariates.ipynb
              - library/core/basis.ipynb
              - library/core/given_confounds.ipynb
              - library/core/metrics.ipynb
              - library/core/fits.ipynb
              - library/core/outcome.ipynb
              - library/core/continuous.ipynb
              - library/core/auc_error.ipynb
              - library/core/classes.ipynb
              - library/core/steps.ipynb
              - library/core/clipping.ipynb
              - library/core/transforms.ipynb
              - library/core/matrix_log.ipynb
              - library/core/views.ipynb
              - library/core/remove_confounds.ipynb
              - library/core/solvers.ipynb
              - library/core/one_vs_rest.ipynb
              - library/core/calibration.ipynb
              - library/core/deferred.ipynb
              - library/core/fitting.ipynb
              - library/core/scaling.ipynb
              - library/core/svm.ipynb
              - library/core/ridge.ipynb
              - library/core/penalty_screen.ipynb
              - library/core/large_ridge.ipynb
              - library/core/routing.ipynb
              - library/core/tracing.ipynb
              - library/core/adapters.ipynb
          - section: "Data: cohorts"
            contents:
              - library/data/cohort.ipynb
              - library/data/combine.ipynb
              - library/data/simulate.ipynb
              - library/data/datasets/download.ipynb
              - library/data/datasets/sources.ipynb
              - library/data/datasets/fetchers.ipynb
          - section: "Data: reading files"
            contents:
              - library/data/names.ipynb
              - library/data/files.ipynb
              - library/data/options.ipynb
              - library/data/record.ipynb
              - library/data/region_names.ipynb
              - library/data/detect.ipynb
          - section: "Data: tables"
            contents:
              - library/data/tables/numbers.ipynb
              - library/data/tables/codes.ipynb
              - library/data/tables/columns.ipynb
              - library/data/tables/sheets.ipynb
              - library/data/tables/workbooks.ipynb
              - library/data/tables/header.ipynb
              - library/data/tables/reader.ipynb
              - library/data/tables/regions.ipynb
              - library/data/tables/alignment.ipynb
          - section: "Data: subjects"
            contents:
              - library/data/subjects/ids.ipynb
              - library/data/subjects/scans.ipynb
              - library/data/subjects/entities.ipynb
              - library/data/subjects/matching.ipynb
              - library/data/subjects/linking.ipynb
              - library/data/subjects/participants.ipynb
              - library/data/subjects/visits.ipynb
              - library/data/subjects/assembly.ipynb
          - section: "Data: connectomes"
            contents:
              - library/data/connectomes/arrays.ipynb
              - library/data/connectomes/text.ipynb
              - library/data/connectomes/variables.ipynb
              - library/data/connectomes/containers.ipynb
              - library/data/connectomes/timeseries.ipynb
              - library/data/connectomes/flattened.ipynb
              - library/data/connectomes/edge_lists.ipynb
              - library/data/connectomes/layouts.ipynb
              - library/data/connectomes/stacking.ipynb
              - library/data/connectomes/nodes.ipynb
              - library/data/connectomes/finding.ipynb
              - library/data/connectomes/reader.ipynb
          - section: "Data: FreeSurfer and plain tables"
            contents:
              - library/data/freesurfer/measures.ipynb
              - library/data/freesurfer/stats.ipynb
              - library/data/freesurfer/features.ipynb
              - library/data/freesurfer/identifiers.ipynb
              - library/data/freesurfer/layouts.ipynb
              - library/data/freesurfer/long.ipynb
              - library/data/freesurfer/directory.ipynb
              - library/data/freesurfer/finding.ipynb
              - library/data/freesurfer/merging.ipynb
              - library/data/freesurfer/gaps.ipynb
              - library/data/freesurfer/reader.ipynb
          - section: "Data: quality control"
            contents:
              - library/data/quality/usual.ipynb
              - library/data/quality/gaps.ipynb
              - library/data/quality/units.ipynb
              - library/data/quality/order.ipynb
              - library/data/quality/duplicates.ipynb
              - library/data/quality/findings.ipynb
          - section: Network-guided selection
            contents:
              - library/network/hyperedges.ipynb
              - library/network/criterion.ipynb
              - library/network/nearest_mean.ipynb
              - library/network/shortcut.ipynb
              - library/network/two_classes.ipynb
              - library/network/ceiling.ipynb
              - library/network/marginal.ipynb
              - library/network/search.ipynb
              - library/network/solver.ipynb
              - library/network/estimators.ipynb
          - section: Sure independence screening
            contents:
              - library/sis/penalties.ipynb
              - library/sis/path.ipynb
              - library/sis/criteria.ipynb
              - library/sis/screening.ipynb
              - library/sis/subsets.ipynb
              - library/sis/rounds.ipynb
              - library/sis/validation.ipynb
              - library/sis/record.ipynb
              - library/sis/solver.ipynb
              - library/sis/estimators.ipynb
              - library/sis/recovery.ipynb
          - section: Baselines
            contents:
              - library/baselines/cpm.ipynb
              - library/baselines/ridge.ipynb
              - library/baselines/ttest.ipynb
              - library/baselines/mrmr.ipynb
              - library/baselines/rfe.ipynb
              - library/baselines/proximal.ipynb
              - library/baselines/ward.ipynb
              - library/baselines/sparse.ipynb
              - library/baselines/node_average.ipynb
              - library/baselines/elastic_net.ipynb
              - library/baselines/svr.ipynb
              - library/baselines/pls.ipynb
          - section: Models that pick themselves
            contents:
              - library/auto/evidence.ipynb
              - library/auto/bases.ipynb
              - library/auto/focal.ipynb
              - library/auto/average.ipynb
              - library/auto/solver.ipynb
              - library/auto/direct.ipynb
              - library/auto/inspection.ipynb
              - library/auto/estimators.ipynb
          - section: Results
            contents:
              - library/results/profile.ipynb
              - library/results/model.ipynb
              - library/results/atomic.ipynb
              - library/results/storage.ipynb
              - library/results/migration.ipynb
              - library/results/result.ipynb
              - library/results/focality.ipynb
          - section: Evaluation
            contents:
              - library/evaluation/structure.ipynb
              - library/evaluation/duplicates.ipynb
              - library/evaluation/slips.ipynb
              - library/evaluation/confounds.ipynb
              - library/evaluation/target.ipynb
              - library/evaluation/study.ipynb
              - library/evaluation/preprocessing.ipynb
              - library/evaluation/folds.ipynb
              - library/evaluation/permutation.ipynb
              - library/evaluation/stability.ipynb
              - library/evaluation/familywise.ipynb
              - library/evaluation/discoveries.ipynb
              - library/evaluation/levels.ipynb
              - library/evaluation/components.ipynb
              - library/evaluation/effects.ipynb
              - library/evaluation/candidates.ipynb
              - library/evaluation/findings_measured.ipynb
              - library/evaluation/worker.ipynb
              - library/evaluation/parallel.ipynb
              - library/evaluation/crossval.ipynb
              - library/evaluation/tables.ipynb
              - library/evaluation/notes.ipynb
              - library/evaluation/model.ipynb
              - library/evaluation/findings.ipynb
              - library/evaluation/evaluate.ipynb
              - library/evaluation/compare.ipynb
          - section: Figures
            contents:
              - library/plots/canvas.ipynb
              - library/plots/graph.ipynb
              - library/plots/outline.ipynb
              - library/plots/networks.ipynb
              - library/plots/regions.ipynb
              - library/plots/scores.ipynb
              - library/plots/selection.ipynb
          - section: The report
            contents:
              - library/report/methods.ipynb
              - library/report/brainnet.ipynb
              - library/report/page.ipynb
          - section: A whole analysis
            contents:
              - library/analysis.ipynb
          - section: The command line
            contents:
              - library/cli/flags.ipynb
              - library/cli/reading.ipynb
              - library/cli/commands.ipynb
              - library/cli/main.ipynb
