sources:
  - name: landing
    tables:
      - name: readings
        description: Each subscriber's cumulative meter index, delivered as one file a month.
        config:
          meta:
            weir:
              period: period
              key: [subscriber, period]
              measure: index
              group: region
        columns:
          - { name: subscriber, data_type: varchar }
          - { name: period, data_type: varchar }
          - { name: region, data_type: varchar }
          - { name: type, data_type: varchar }
          - { name: index, data_type: "decimal(15,3)" }
          - { name: unit, data_type: varchar }

      - name: corrections
        description: Indexes that the producer read again. The folder may be empty.
        config:
          meta:
            weir:
              period: period
              key: [subscriber, period]
              measure: new_index
        columns:
          - { name: subscriber, data_type: varchar }
          - { name: period, data_type: varchar }
          - { name: new_index, data_type: "decimal(15,3)" }
        data_tests:
          - matches:
              name: corrections_matched
              description: Each correction has a reading to correct. One that has none changes nothing.
              arguments:
                to: ref('screened')
                columns: [subscriber, period]
              config:
                severity: warn
                meta:
                  weir: { skip_when_empty: true }
