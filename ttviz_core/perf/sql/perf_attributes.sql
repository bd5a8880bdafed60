-- The ATTRIBUTES cell, taken apart. Each distinct value is flattened once, however many ops have it.

CREATE MACRO _attribute_list(attributes) AS
regexp_extract_all(attributes, '''([^'']+)'': ''(.*?)''(?:[;,] |\}$)', ['name', 'text']);

CREATE TABLE _attribute_pairs AS
SELECT case_id, unnest(_attribute_list(attributes), recursive := true) FROM _perf_cases;

CREATE TABLE _attribute_fields (attribute VARCHAR, text VARCHAR, place INTEGER, name VARCHAR, value VARCHAR);

CREATE VIEW _case_attributes AS
SELECT case_id, f.name, f.value, regexp_extract(f.name, '[^.]*$') AS key, f.place
FROM _attribute_pairs p JOIN _attribute_fields f ON f.attribute = p.name AND f.text = p.text;

--: One row per attribute of a trace row, with the fields of nested ones as rows of their own.
CREATE VIEW perf_attributes AS
SELECT
    file_row_number + 2 AS id,
    name,  --: The attribute. A nested one has its whole path, such as program_config.in0_block_w.
    value,  --: Its text. For an object with fields, its type. NULL when it is not set.
    key  --: The last part of the name, such as in0_block_w.
FROM _perf_rows JOIN _case_attributes USING (case_id);
