# One fixed input, taken through the three models that make up the rule. A dbt unit test covers one
# model, so the rows that each expects are the rows that the next is given.
unit_tests:
  - name: screening_rule
    description: A reading with no index is left out.
    model: screened
    given:
      - input: ref('raw_reading')
        format: csv
        rows: |
          subscriber,period,region,type,index,unit,_file,_row
          T1,2026-01,east,residential,100,m3,a.csv,1
          T1,2026-02,east,residential,112,m3,a.csv,2
          T1,2026-02,east,residential,112,m3,b.csv,1
          T1,2026-03,east,residential,130,m3,a.csv,3
          T2,2026-01,west,residential,500,m3,a.csv,4
          T2,2026-02,west,residential,540,m3,a.csv,5
          T2,2026-03,west,residential,545,m3,a.csv,6
          T3,2026-02,west,residential,,m3,a.csv,7
    expect:
      format: csv
      rows: &screened |
        subscriber,period,region,type,index,unit,_file,_row
        T1,2026-01,east,residential,100,m3,a.csv,1
        T1,2026-02,east,residential,112,m3,a.csv,2
        T1,2026-02,east,residential,112,m3,b.csv,1
        T1,2026-03,east,residential,130,m3,a.csv,3
        T2,2026-01,west,residential,500,m3,a.csv,4
        T2,2026-02,west,residential,540,m3,a.csv,5
        T2,2026-03,west,residential,545,m3,a.csv,6

  - name: deduplication_rule
    description: A reading that is delivered twice counts once.
    model: deduplicated
    given:
      - { input: ref('screened'), format: csv, rows: *screened }
    expect:
      format: csv
      rows: &deduplicated |
        subscriber,period,region,type,index,unit
        T1,2026-01,east,residential,100,m3
        T1,2026-02,east,residential,112,m3
        T1,2026-03,east,residential,130,m3
        T2,2026-01,west,residential,500,m3
        T2,2026-02,west,residential,540,m3
        T2,2026-03,west,residential,545,m3

  - name: consumption_rule
    description: Consumption is the rise of the index, and belongs to the later of the two months.
    model: consumption
    given:
      - { input: ref('deduplicated'), format: csv, rows: *deduplicated }
      - { input: ref('correction'), rows: [] }
    expect:
      format: csv
      rows: |
        subscriber,period,consumption_m3
        T1,2026-02,12
        T1,2026-03,18
        T2,2026-02,40
        T2,2026-03,5
